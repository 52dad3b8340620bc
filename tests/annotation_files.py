"""Annotation files as Praat and ELAN write them, made without the libraries that read them."""

from itertools import count
from xml.sax.saxutils import escape, quoteattr


def textgrid(tiers, seconds=3, short=False):
    """`tiers` maps a name to its (start, end, text) intervals, or to its (time, text) points."""

    def value(name, given):
        text = '"' + given.replace('"', '""') + '"' if isinstance(given, str) else f"{given:g}"
        return text if short else f"{name} = {text} "

    def heading(text):
        return [] if short else [text]

    bounds = [value("xmin", 0), value("xmax", seconds)]
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", *bounds]
    lines += ["<exists>" if short else "tiers? <exists> ", value("size", len(tiers))]
    lines += heading("item []: ")
    for number, (name, entries) in enumerate(tiers.items(), 1):
        is_points = bool(entries) and len(entries[0]) == 2
        kind, word = ("TextTier", "points") if is_points else ("IntervalTier", "intervals")
        entries = entries if is_points else _with_gaps(entries, seconds)
        lines += [*heading(f"    item [{number}]:"), value("class", kind), value("name", name)]
        lines += [*bounds, value(f"{word}: size", len(entries))]
        for place, entry in enumerate(entries, 1):
            keys = ("number", "mark") if is_points else ("xmin", "xmax", "text")
            lines += [*heading(f"        {word} [{place}]:"), *map(value, keys, entry)]
    return "\n".join(lines) + "\n"


def _with_gaps(intervals, seconds):
    filled, reached = [], 0
    for start, end, text in intervals:
        filled += [(reached, start, "")] * (start > reached) + [(start, end, text)]
        reached = end
    return filled + [(reached, seconds, "")] * (seconds > reached)


def eaf(*tiers, header="", footer=""):
    """A tier is (attributes, annotations), which are numbered a1, a2... through the file.

    An annotation is (start, end, text) in milliseconds, or (parent's id, text). A time that is a
    text names a slot with no time.
    """
    slots, numbers, body = {}, count(1), ""

    def slot(time):
        return slots.setdefault(time, f"ts{len(slots) + 1}")

    for attributes, annotations in tiers:
        attributes = {"LINGUISTIC_TYPE_REF": "default-lt"} | attributes
        body += f"<TIER {' '.join(f'{k}={quoteattr(v)}' for k, v in attributes.items())}>"
        for *place, text in annotations:
            tag, where = "REF_ANNOTATION", f'ANNOTATION_REF="{place[0]}"'
            if len(place) == 2:
                tag = "ALIGNABLE_ANNOTATION"
                where = f'TIME_SLOT_REF1="{slot(place[0])}" TIME_SLOT_REF2="{slot(place[1])}"'
            body += f'<ANNOTATION><{tag} ANNOTATION_ID="a{next(numbers)}" {where}>'
            body += f"<ANNOTATION_VALUE>{escape(text)}</ANNOTATION_VALUE></{tag}></ANNOTATION>"
        body += "</TIER>"
    times = {time: "" if isinstance(time, str) else f' TIME_VALUE="{time}"' for time in slots}
    order = "".join(f'<TIME_SLOT TIME_SLOT_ID="{slots[t]}"{value}/>' for t, value in times.items())
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n<ANNOTATION_DOCUMENT FORMAT="3.0" VERSION="3.0">'
        f'<LICENSE>CC0</LICENSE><HEADER TIME_UNITS="milliseconds">{header}</HEADER>'
        f"<TIME_ORDER>{order}</TIME_ORDER>{body}"
        f'<LINGUISTIC_TYPE LINGUISTIC_TYPE_ID="default-lt"/>{footer}</ANNOTATION_DOCUMENT>\n'
    )
