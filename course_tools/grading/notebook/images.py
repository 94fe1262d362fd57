"""Find the pictures that were pasted into a Markdown cell."""

import re
from urllib.parse import unquote

# No SVG, since it can hold scripts.
RASTER = re.compile(r"data:image/(?:png|jpeg|gif|webp);base64,[A-Za-z0-9+/]+=*")
LINK = re.compile(r"!\[[^\]\n]{0,200}\]\(|<img\b[^<>]{0,200}src=['\"]")
PASTED = "pasted-image"  # what is left in the text of one that Colab wrote into it


def take_images(source: str, attachments: dict[str, object]) -> tuple[str, tuple[str, ...]]:
    """Return the text, and its pictures as data: addresses.

    >>> take_images("![a](data:image/png;base64,AAAA)", {})
    ('![a](pasted-image)', ('data:image/png;base64,AAAA',))
    """
    images = RASTER.findall(source)
    for name, bundle in attachments.items():
        if is_linked(name, source) and isinstance(bundle, dict):
            for kind, data in bundle.items():
                text = "".join(map(str, data)) if isinstance(data, list) else str(data)
                if RASTER.fullmatch(address := f"data:{kind};base64,{''.join(text.split())}"):
                    images.append(address)
                    break
    return RASTER.sub(PASTED, source), tuple(images)


def is_linked(attachment: str, source: str) -> bool:
    return bool(re.search(rf"attachment:{re.escape(attachment)}(?![\w.-])", unquote(source)))


def count_links(source: str) -> int:
    return len(LINK.findall(source))
