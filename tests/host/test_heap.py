"""A host that has been at work gives back the memory that it has finished with."""

import platform
import subprocess
import sys

import pytest

FRAGMENTS = """
import asyncio, gc, psutil
from oceancode.host import heap

gc.disable()
blocks = [b"x" * 50_000 + b"%d" % number for number in range(1000)]
kept, resident = blocks[::10], psutil.Process().memory_info
blocks.append(blocks)  # Only a full collection frees them, and the kept ones pin the heap.
del blocks

async def main():
    before, heap._SECONDS = resident().rss, 0
    trimming = asyncio.create_task(heap.keep_trim(lambda: 1))
    for _ in range(3):
        await asyncio.sleep(0)
    print(before - resident().rss)

asyncio.run(main())
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="needs glibc")
def test_old_garbage_between_live_objects_goes_back_to_the_system():
    freed = subprocess.check_output([sys.executable, "-P", "-c", FRAGMENTS])
    assert int(freed) > 30_000_000
