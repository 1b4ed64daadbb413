"""Cuts a failing sample down to what makes it fail."""

import re


def shrunk(sample, fails):
    while smaller := next(filter(fails, _smaller_than(sample)), None):
        sample = smaller
    used = {*re.findall(r"\w+", sample.text), *sample.outputs}
    return sample._replace(inputs={name: value for name, value in sample.inputs.items() if name in used})


def _smaller_than(sample):
    lines = sample.lines
    for at, line in enumerate(lines):
        if line.endswith("{") and "else" not in line:
            end = lines.index(line[: len(line) - len(line.lstrip())] + "}", at)
            yield sample._replace(lines=lines[:at] + lines[end + 1 :])
            yield sample._replace(lines=lines[:at] + lines[at + 1 : end] + lines[end + 1 :])
        elif not re.match(r"\s*(}|i\d = )", line):  # without its counter, a while loop would never end
            yield sample._replace(lines=lines[:at] + lines[at + 1 :])
    for name in sample.outputs:
        yield sample._replace(outputs=tuple(other for other in sample.outputs if other != name))
    for at, line in enumerate(lines):
        if not re.search(r"function|while|depth", line):
            for simpler in _simpler(line):
                yield sample._replace(lines=(*lines[:at], simpler, *lines[at + 1 :]))


def _simpler(line):
    """The line with a call or bracket replaced by one inside it, or by a variable."""
    spans, open_at = [], []
    for found in re.finditer(r"[\w.]*\(|\)|\b[A-Za-z]\b", line):
        if found[0].endswith("("):
            open_at.append(found.start())
        else:
            spans.append((open_at.pop() if found[0] == ")" else found.start(), found.end()))
    for start, stop in sorted(spans):
        for part in dict.fromkeys(line[a:b] for a, b in spans if start < a and b < stop):
            yield line[:start] + part + line[stop:]
