"""Draws the closed days as cloth on a loom. Every day is inside the frame, and all decoration is outside it."""

from math import isqrt
from xml.etree import ElementTree

from system_under_test.weave import Row

WIDTH, HEIGHT = 1600, 900
LEFT, TOP, CLOTH_WIDTH, CLOTH_HEIGHT = 240, 170, 1120, 560
THREADS = ((12, "#f7d77e"), (6, "#efa653"), (3, "#dd7549"), (1, "#b24c4c"))  # by the least number of turns
STITCH = 100  # the side of one day, in the cloth's own units


def draw(rows: list[Row]) -> str:
    closed = [row for row in rows if row.closed]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" font-family="Georgia, serif">'
        '<defs><g id="sprig" fill="none" stroke="#33505c" stroke-width="2" stroke-linecap="round">'
        '<path d="M0 30Q4 0 0-30M2 14Q-18 12-20-4Q-2-4 2 14M2 2Q20-2 21-18Q4-16 2 2M1-14Q-13-17-14-30Q-1-28 1-14"/>'
        f'</g></defs><rect width="{WIDTH}" height="{HEIGHT}" fill="#16252e"/>'
        f"{decoration()}{frame()}{cloth(closed)}{caption(closed)}</svg>\n"
    )


def decoration() -> str:
    places = [(x, y) for y in range(50, HEIGHT, 100) for x in range(50 + y // 100 % 2 * 50, WIDTH, 100)]
    return "".join(
        f'<use data-kind="decoration" href="#sprig" transform="translate({x} {y}) rotate({(x + 3 * y) % 70 - 35})"/>'
        for x, y in places
        if not (LEFT - 80 < x < LEFT + CLOTH_WIDTH + 80 and TOP - 100 < y < TOP + CLOTH_HEIGHT + 100)
    )


def frame() -> str:
    beams = "".join(
        f'<rect x="{LEFT - 44}" y="{y}" width="{CLOTH_WIDTH + 88}" height="16" rx="8" fill="#9a7653"/>'
        for y in (TOP - 30, TOP + CLOTH_HEIGHT + 14)
    )
    return (
        f'<path d="M{LEFT - 20} {TOP - 20}h{CLOTH_WIDTH + 40}v{CLOTH_HEIGHT + 40}H{LEFT - 20}z" fill="#0d161c"/>{beams}'
    )


def cloth(rows: list[Row]) -> str:
    """Days run like text, in whole weeks. The stitches shrink as the years grow, so the cloth always fits."""
    columns = 14 * (isqrt(max(len(rows) - 1, 0) // 98) + 1)
    width, height = columns * STITCH, columns * STITCH // 2
    warp = "".join(f"M{x} 0V{height}" for x in range(STITCH // 2, width, STITCH))
    stitches = "".join(stitch(row, index % columns, index // columns) for index, row in enumerate(rows))
    return (
        f'<svg x="{LEFT}" y="{TOP}" width="{CLOTH_WIDTH}" height="{CLOTH_HEIGHT}" viewBox="0 0 {width} {height}">'
        f'<path d="{warp}" stroke="#2b3438" stroke-width="3"/>{stitches}</svg>'
    )


def kind(row: Row) -> str:
    return "absent" if row.absent else "present"


def stitch(row: Row, column: int, line: int) -> str:
    """A present day is three strands, over and under like a basket weave. An absent day is a hole."""
    x, y = column * STITCH, line * STITCH
    if row.absent:
        shape = f'd="M{x + 14} {y + 14}h72v72h-72z" fill="#05090c" stroke="#56646b" stroke-width="3"'
    else:
        across = (column + line) % 2
        strands = (f"M{x + 14} {y + at}h72" if across else f"M{x + at} {y + 14}v72" for at in (19, 50, 81))
        shape = f'd="{"".join(strands)}" stroke="{thread(row.turns)}" stroke-width="26" stroke-linecap="round"'
    return f'<path data-kind="{kind(row)}" data-day="{row.day}" {shape}/>'


def thread(turns: int) -> str:
    return next((colour for least, colour in THREADS if turns >= least), THREADS[-1][1])


def caption(rows: list[Row]) -> str:
    absent = sum(row.absent for row in rows)
    span = f"{rows[0].day} to {rows[-1].day}: {len(rows) - absent} days together, {absent} apart" if rows else ""
    return (
        f'<g text-anchor="middle"><text x="{WIDTH // 2}" y="{TOP - 52}" font-size="28" fill="#ecdfc8">'
        f'{span or "No day has closed yet"}</text><text x="{WIDTH // 2}" y="{TOP + CLOTH_HEIGHT + 66}" font-size="19"'
        ' fill="#8fa3aa">One stitch a day, brighter with more talk. A hole is a day of silence.'
        " The leaves are only decoration.</text></g>"
    )


def cells(svg: str) -> list[dict[str, str | None]]:
    """What the picture itself claims, read back from it."""
    marked = ElementTree.fromstring(svg).iterfind(".//*[@data-kind]")
    return [{"kind": element.get("data-kind"), "day": element.get("data-day")} for element in marked]
