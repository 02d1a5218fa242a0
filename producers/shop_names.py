"""Names for the simulated shop's products and aisles."""

_DEPARTMENTS = {
    "Camping": "tent, sleeping bag, camp stove, head torch, rucksack, hammock, compass, lantern",
    "Coffee": "espresso machine, burr grinder, moka pot, coffee beans, milk frother, "
    "pour-over kettle, French press, coffee filters",
    "Cycling": "bike helmet, bike pump, saddle, bike lock, pannier, inner tube, chain oil, pedals",
    "Baking": "loaf tin, rolling pin, stand mixer, cake stand, whisk, bread flour, piping bag, "
    "muffin tray",
    "Gardening": "trowel, watering can, seed tray, pruning shears, compost, garden hose, "
    "tulip bulbs, wheelbarrow",
    "Photography": "tripod, zoom lens, camera bag, flash, lens filter, camera strap, film roll, "
    "light meter",
    "Music": "guitar, capo, metronome, ukulele, drumsticks, amplifier, music stand, harmonica",
    "Running": "running shoes, running socks, sports watch, energy gel, race vest, foam roller, "
    "running shorts, trail shoes",
    "Painting": "easel, watercolours, canvas, brush set, palette, sketchbook, oil paints, pastels",
    "Baby": "pram, cot, baby bottle, bib, rattle, high chair, baby monitor, nappies",
    "Dogs": "dog lead, dog bed, chew toy, dog bowl, collar, dog treats, dog brush, dog whistle",
    "Woodwork": "chisel, hand saw, clamp, wood glue, block plane, mallet, sandpaper, workbench",
}
_AISLES = [(name, products.split(", ")) for name, products in _DEPARTMENTS.items()]
_BRANDS = ("Alder", "Brisk", "Corvo", "Dune", "Ember")

DEPARTMENT_COUNT = len(_AISLES)


def aisle_name(aisle: int) -> str:
    """A large shop has several aisles in each department: `Coffee`, `Coffee 2`, ..."""
    repeat, department = divmod(aisle, DEPARTMENT_COUNT)
    return _numbered(_AISLES[department][0], repeat)


def product_name(aisle: int, place: int) -> str:
    """The name of the product that came to its aisle as number `place`."""
    products = _AISLES[aisle % DEPARTMENT_COUNT][1]
    repeat, product = divmod(place, len(products))
    brand = _BRANDS[(aisle + product + repeat) % len(_BRANDS)]
    return _numbered(f"{brand} {products[product]}", repeat // len(_BRANDS))


def _numbered(name: str, repeat: int) -> str:
    return f"{name} {repeat + 1}" if repeat else name
