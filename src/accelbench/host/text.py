"""Reads a user's text file."""

import gzip
import zlib
from pathlib import Path

from .errors import Fatal


def read_text(path: Path, max_bytes: int) -> str:
    try:
        if path.stat().st_size <= max_bytes:
            opener = gzip.open if path.suffix == ".gz" else open
            with opener(path, "rt", encoding="utf-8-sig") as file:
                if len(text := file.read(max_bytes + 1)) <= max_bytes:
                    return text
        raise Fatal(f"{path} is larger than the limit of {max_bytes // 2**20} MiB.")
    except (OSError, EOFError, zlib.error) as error:
        raise Fatal(f"{path}: {getattr(error, 'strerror', None) or error}.") from None
    except UnicodeDecodeError:
        raise Fatal(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
