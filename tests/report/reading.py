"""A report, read back as a browser would."""

import json
from dataclasses import dataclass, field
from html.parser import HTMLParser

from gpubench.report.pages import render

_UNCLOSED = {"meta", "br", "link", "input", "img"}


@dataclass
class Element:
    tag: str
    attributes: dict
    children: list = field(default_factory=list)

    def walk(self):
        for child in self.children:
            if isinstance(child, Element):
                yield child
                yield from child.walk()

    def all(self, tag=None, css=None):
        return [
            one
            for one in self.walk()
            if tag in (None, one.tag) and css in (None, *one.attributes.get("class", "").split())
        ]

    def __getitem__(self, name):
        (found,) = (one for one in self.walk() if one.attributes.get("id") == name)
        return found

    def _raw(self):
        shown = (c for c in self.children if isinstance(c, str) or c.tag not in ("script", "style"))
        return "".join(c if isinstance(c, str) else c._raw() for c in shown)

    @property
    def stored(self):
        """The JSON of each script within: a chart's has a specification for each panel."""
        return [json.loads(script._raw()) for script in self.all("script")]

    @property
    def text(self):
        """With plain spaces, minus signs and times signs."""
        plain = self._raw().replace("\N{MINUS SIGN}", "-").replace("\N{MULTIPLICATION SIGN}", "x")
        return " ".join(plain.split())

    def texts(self, tag=None, css=None):
        return [one.text for one in self.all(tag, css)]

    @property
    def rows(self):
        return [row.texts("th") + row.texts("td") for row in self.all("tr")]


class _Parser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.open = [Element("", {})]

    def handle_starttag(self, tag, attributes):
        element = Element(tag, {name: value or "" for name, value in attributes})
        self.open[-1].children.append(element)
        if tag not in _UNCLOSED:
            self.open.append(element)

    def handle_endtag(self, tag):
        assert self.open.pop().tag == tag

    def handle_data(self, text):
        self.open[-1].children.append(text)


def parsed(html):
    parser = _Parser()
    parser.feed(html)
    (root,) = parser.open
    return root


def page_of(*folders):
    return parsed(render(folders))
