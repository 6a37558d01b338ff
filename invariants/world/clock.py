"""The world's time. It stands still, except that each act takes a second."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from invariants.errors import Trouble
from invariants.steps import Clock, Wait

# A Monday morning.
FIRST_MOMENT = datetime(2031, 3, 3, 9, tzinfo=ZoneInfo("UTC"))
AN_ACT = Wait(seconds=1)


def after(now: datetime, step: Wait | Clock) -> datetime:
    try:
        if isinstance(step, Wait):
            same_hour = (now + timedelta(days=step.days) if step.days else now).astimezone(UTC)
            return (same_hour + timedelta(hours=step.hours, seconds=step.seconds)).astimezone(now.tzinfo)
        zone = ZoneInfo(step.zone) if step.zone else now.tzinfo
        moment = step.at or now
        return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC).astimezone(zone)
    except OverflowError:
        raise Trouble("the history moves the clock past the years 1 to 9999") from None
