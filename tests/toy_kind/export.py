from toy_kind.schema import EXAMPLES


def export(source, copy):
    EXAMPLES.write(copy, EXAMPLES.read(source))
