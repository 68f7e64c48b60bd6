"""Small tables, and short ways to read them."""

from layersweep import tables
from layersweep_engine.spec import ReadingOptions


def upload(content):
    return tables.NamedFile("table", content.encode() if isinstance(content, str) else content)


def read(content, target="y", **options):
    source = upload(content) if isinstance(content, str | bytes) else content
    return tables.read_table(source, ReadingOptions(target=target, **options))


def inspect(content, **options):
    return tables.inspect_table(upload(content), ReadingOptions(**options))


def csv_of(**columns):
    """A file with these columns, and a two-class `y` unless one is given."""
    rows = len(next(iter(columns.values())))
    columns.setdefault("y", [["no", "yes"][row % 2] for row in range(rows)])
    lines = [columns, *zip(*columns.values(), strict=True)]
    return "".join(",".join(map(str, line)) + "\n" for line in lines)


def column(table, name):
    """The first feature that is made from a column."""
    names = [feature.column for feature in table.dataset.schema.features]
    return table.dataset.features[:, names.index(name)].tolist()


def report(inspection, name):
    return next(each for each in inspection.columns if each.name == name)


def measurements(rows):
    return [(row * 7 % 13) + 0.5 for row in range(rows)]
