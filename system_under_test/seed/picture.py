"""Draws a work: a wren on a branch, before a range of hills. The seed gives the land, and the stage the view of it.

Released works must never change, and so neither may anything that this module draws.
"""

from itertools import pairwise
from typing import NamedTuple

from system_under_test.seed.dice import Dice

WIDTH, HEIGHT = 1200, 800
RIDGES = 6


class Palette(NamedTuple):
    zenith: int
    sky: int
    horizon: int
    sun: int
    hills: int
    ink: int
    blossom: int


PALETTES = (
    Palette(0x2B2D5C, 0xB8607E, 0xFBC490, 0xFFF1CF, 0x5E3F73, 0x17132B, 0xFFD3D0),  # dusk
    Palette(0x1F5566, 0x7DB5AE, 0xF8E8C0, 0xFFFBEA, 0x2F6F73, 0x0B242B, 0xFFF3DC),  # morning
    Palette(0x0B1533, 0x27467A, 0x8FB0CC, 0xF5F3E3, 0x24406B, 0x060B1C, 0xDCE8FA),  # moonrise
    Palette(0x7A3040, 0xE07B4F, 0xFCDD94, 0xFFF8DC, 0x93443F, 0x26101A, 0xFFE6B8),  # ember
    Palette(0x56689E, 0xC3A6C4, 0xFDE3D3, 0xFFFFFF, 0x5D6699, 0x1B1D38, 0xFFC2CE),  # frost
)


def key(seed: int, stage: int) -> str:
    return f"wren/1/{seed}/{stage}"


def draw(seed: int, stage: int) -> str:
    land, view = Dice(key(seed, 0)), Dice(key(seed, stage))
    palette = PALETTES[(land.between(0, 999) + stage) % len(PALETTES)]
    roughness = land.between(45, 62)
    layers = [sky(view, palette), *(ridge(view, palette, depth, roughness) for depth in range(RIDGES))]
    layers += [flock(view, palette), branch(view, palette)]
    mirror = f' transform="matrix(-1 0 0 1 {WIDTH} 0)"' * view.between(0, 1)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}"><title>Wren, work {stage}</title>\n'
        f"<g{mirror}>\n" + "\n".join(layers) + "\n</g></svg>\n"
    )


def blend(first: int, second: int, percent: int) -> int:
    channels = zip(first.to_bytes(3), second.to_bytes(3), strict=True)
    return int.from_bytes(bytes(one + (other - one) * percent // 100 for one, other in channels))


def gradient(name: str, *colours: int) -> str:
    stops = "".join(
        f'<stop offset="{100 * index // (len(colours) - 1)}%" stop-color="#{colour:06x}"/>'
        for index, colour in enumerate(colours)
    )
    return f'<linearGradient id="{name}" x2="0" y2="1">{stops}</linearGradient>'


def sky(dice: Dice, palette: Palette) -> str:
    stars = "".join(f"M{dice.between(0, WIDTH)} {dice.between(0, dice.between(40, 280))}h1" for _ in range(40))
    x, y, radius = dice.between(680, 980), dice.between(250, 340), dice.between(55, 90)
    halos = "".join(
        f'<circle cx="{x}" cy="{y}" r="{radius + ring * ring * 12}" opacity=".07"/>' for ring in range(1, 5)
    )
    return (
        gradient("sky", palette.zenith, palette.sky, palette.horizon)
        + f'<rect width="{WIDTH}" height="{HEIGHT}" fill="#{palette.horizon:06x}"/>'
        f'<rect width="{WIDTH}" height="480" fill="url(#sky)"/>'
        f'<path d="{stars}" stroke="#{palette.sun:06x}" stroke-width="2" stroke-linecap="round" opacity=".6"/>'
        f'<g fill="#{palette.sun:06x}">{halos}<circle cx="{x}" cy="{y}" r="{radius}"/></g>'
    )


def skyline(dice: Dice, level: int, swing: int, roughness: int) -> list[tuple[int, int]]:
    """Midpoint displacement: split each stretch, and move the new point less each time."""
    heights = [level + dice.between(-swing, swing) for _ in range(4)]
    for _ in range(4):
        swing = swing * roughness // 100
        middles = [(left + right) // 2 + dice.between(-swing, swing) for left, right in pairwise(heights)]
        heights = [height for pair in zip(heights, middles, strict=False) for height in pair] + heights[-1:]
    return [(WIDTH * index // (len(heights) - 1), height) for index, height in enumerate(heights)]


def ridge(dice: Dice, palette: Palette, depth: int, roughness: int) -> str:
    """Nearer ridges are darker and gentler, and the nearest are wooded. Mist lies at the foot of each."""
    points = skyline(dice, 410 + depth * 68, 80 - depth * 9, roughness)
    far = blend(palette.horizon, palette.hills, min(38 + depth * 26, 100))
    colour = blend(far, palette.ink, max(depth - 2, 0) * 28)
    outline = "".join(f"L{x} {y}" for x, y in points)
    trees = "".join(pine(dice, x, y, depth) for x, y in points if depth >= 3 and dice.between(0, 2))
    return (
        gradient(f"ridge{depth}", colour, blend(colour, palette.horizon, 55 - depth * 10), colour)
        + f'<path d="M0 {HEIGHT}{outline}V{HEIGHT}z" fill="url(#ridge{depth})"/>'
        f'<path d="{trees}" fill="#{colour:06x}"/>'
    )


def pine(dice: Dice, x: int, y: int, depth: int) -> str:
    unit = dice.between(depth - 1, 2 * depth - 3)
    x += dice.between(-8, 8)
    tiers = [(y + 8 - (11 - 3 * tier) * unit, (2 + tier) * unit * 2 // 3) for tier in range(3)]
    return "".join(f"M{x} {top}l{half} {5 * unit}H{x - half}z" for top, half in tiers)


def flock(dice: Dice, palette: Palette) -> str:
    x, y = dice.between(640, 900), dice.between(110, 190)
    birds = "".join(
        f"M{x + 34 * index + dice.between(-10, 10)} {y + dice.between(-30, 30)}q6-6 11 1q5-7 11-3"
        for index in range(dice.between(3, 7))
    )
    return f'<path d="{birds}" fill="none" stroke="#{palette.ink:06x}" stroke-width="2" opacity=".55"/>'


def branch(dice: Dice, palette: Palette) -> str:
    twigs, blossoms = [], []
    for x in (-300, -235, -170, -110, 95, 150, 200):
        y = abs(x) // 9 if x < 0 else -x // 9
        reach, rise = dice.between(25, 60), dice.between(35, 85) * (1 if dice.between(0, 1) or x == -110 else -1)
        twigs.append(f"M{x} {y}q{reach // 4} {rise * 2 // 3} {reach} {rise}")
        for part in (45, 75, 100):
            place = f"{x + reach * part * part // 10000 + dice.between(-9, 9)} {y + rise * part // 100}"
            turn, size = dice.between(0, 71), dice.between(55, 99)
            blossoms.append(f'<use href="#blossom" transform="translate({place}) rotate({turn}) scale(.{size})"/>')
    petals = "".join(f'<circle cx="{x}" cy="{y}" r="6"/>' for x, y in ((0, -8), (8, -2), (5, 7), (-5, 7), (-8, -2)))
    return (
        f'<defs><g id="blossom"><g fill="#{palette.blossom:06x}">{petals}</g>'
        f'<circle r="3" fill="#{palette.sky:06x}"/></g></defs>'
        f'<g transform="translate({dice.between(310, 360)} {dice.between(370, 440)}) rotate({dice.between(-6, 4)})"'
        f' fill="#{palette.ink:06x}"><path d="M-420 38Q-200 14 0-5T260-34Q130-10 0 7T-420 66z"/>'
        f'<path d="{"".join(twigs)}" fill="none" stroke="#{palette.ink:06x}" stroke-width="3" stroke-linecap="round"/>'
        f"{''.join(blossoms)}{wren(dice, palette)}</g>"
    )


def wren(dice: Dice, palette: Palette) -> str:
    """Round, with a cocked tail and a pale brow. Its feet are at the origin."""
    feather = blend(palette.ink, palette.horizon, 30)
    beak = "M66-112l26-9l-22 15l22 3l-26 4z" if dice.between(0, 1) else "M66-111l28 4l-28 7z"
    return (
        f'<path d="M-8-30l-5 15l7 14M12-30l-3 14l8 13" fill="none" stroke="#{palette.ink:06x}" stroke-width="3"/>'
        f'<path d="M-32-52L-76-132q9-11 24-9L-18-80z" transform="rotate({dice.between(-14, 10)} -28 -64)"/>'
        '<path d="M-48-72Q-20-96 12-106Q24-130 48-126Q66-122 69-104Q66-92 62-80Q56-28 4-25Q-34-26-48-72z"/>'
        f'<path d="{beak}"/><g fill="none" stroke="#{feather:06x}" stroke-width="2" stroke-linecap="round">'
        '<path d="M26-82Q24-46-32-58M-16-60l3-11M-5-60l3-14M6-62l3-15"/>'
        f'<path d="M28-111q14-10 30-4" stroke="#{palette.horizon:06x}"/></g>'
        f'<circle cx="50" cy="-107" r="3" fill="#{palette.sun:06x}"/>'
    )
