"""A table's file as bytes or text, within the limits on its size."""

from pathlib import Path

from ser.errors import SerError

MAX_MEGABYTES = 100
MAX_ROWS = 2_000_000
ENCODINGS = ["utf_8", "utf_16", "cp1252"]

# A row's number in its file, and its cells.
Line = tuple[int, list[str]]


def read_bytes(path: Path) -> bytes:
    try:
        check_size(path, path.stat().st_size)
        data = path.read_bytes()
    except OSError as error:
        raise SerError(f"The table {path} cannot be read ({error.strerror}).") from error
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise SerError(f"{path} is an old or protected Excel file. Save it as plain xlsx or CSV.")
    return data


def decode(data: bytes, path: Path) -> str:
    import charset_normalizer

    # Take the first encoding that works. The library's ranking misreads short UTF-8 tables.
    decodable = charset_normalizer.from_bytes(data, cp_isolation=ENCODINGS, threshold=10)
    text = min(decodable, key=lambda match: ENCODINGS.index(match.encoding), default=None)
    if text is None:
        raise SerError(f"{path} is not a table that ser can read. Save it as UTF-8 CSV or xlsx.")
    return str(text)


def check_size(path: Path, size: int = 0, rows: int = 0) -> None:
    if size > MAX_MEGABYTES * 10**6 or rows > MAX_ROWS:
        raise SerError(
            f"{path} is too large: a table may hold {MAX_MEGABYTES} MB and {MAX_ROWS:,} rows. "
            "Remove the columns and rows that ser does not need."
        )
