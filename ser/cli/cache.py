from typing import Annotated

from typer import Option


def cache(clear: Annotated[bool, Option("--clear", help="Delete them.")] = False) -> None:
    """Show the decoded clips, features and unfinished folds that runs share."""
    from ser.core.cache import cache_root, cache_usage, clear_cache

    usage = cache_usage()
    print(cache_root())
    for kind, (count, size) in usage.items():
        print(f"  {kind:16}{count:10,} results{size / 1e6:12,.1f} MB")
    if clear:
        clear_cache()
    total = sum(size for _, size in usage.values())
    print(f"{'Deleted' if clear else 'In all'} {total / 1e6:,.1f} MB.")
