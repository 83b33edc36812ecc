"""Edits to a signed zone's text, for `Zone(tamper=...)`. Owners are absolute names."""


def replace(old, new):
    """Change data and leave its signature as it was."""
    return lambda text: text.replace(old, new)


def drop(record_type, owner=None):
    """Remove the records of a type, and their signatures."""
    return _without(lambda name, kind, covered: record_type in (kind, covered) and owner in (None, name))


def strip_signatures(record_type=None, owner=None):
    return _without(
        lambda name, kind, covered: (
            kind == "RRSIG" and record_type in (None, covered) and owner in (None, name)
        )
    )


def add(*lines):
    """Add unsigned records."""
    return lambda text: text + "".join(line + "\n" for line in lines)


def _without(unwanted):
    def keep(line):
        name, _ttl, _class, kind, first, *_ = line.split()
        return not unwanted(name, kind, first if kind == "RRSIG" else "")

    return lambda text: "".join(filter(keep, text.splitlines(keepends=True)))
