"""A script that sends the notification on stdin to its Apprise URLs.

It prints `[name, fault]` for each URL. Apprise's own messages quote parts of a URL, so none of them
is passed on.
"""

import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from typing import Any

_TYPES_BY_PROOF = {"passed": "success", "failed": "warning"}
"""Services show a success in green, or with a tick, so only a proven one is sent as such."""
_HOLD_UPS = ("paused", "silent")
_NO_APPRISE = "needs Apprise; install Ocean Code with its `notify` extra"


def deliver(service: Any, notification: dict[str, Any]) -> str | None:
    if service is None:
        return "is not a URL that Apprise knows, or a part of it is missing"
    import apprise

    is_held_up = notification["event"] == "stopped" or notification["reason"] in _HOLD_UPS
    kind = "warning" if is_held_up else _TYPES_BY_PROOF.get(notification["proof"], "info")
    with suppress(Exception):
        # Declaring the body as text makes Apprise escape it for the services that read HTML.
        if apprise.Apprise(service).notify(
            notification["body"],
            notification["title"],
            apprise.NotifyType(kind),
            body_format=apprise.NotifyFormat.TEXT,
        ):
            return None
    return "was not delivered; `apprise -vv -b test URL` shows why"


def main() -> None:
    notification = json.load(sys.stdin)
    report = os.fdopen(os.dup(1), "w", buffering=1)
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    try:
        import apprise
    except ImportError:
        report.writelines(f"{json.dumps([name, _NO_APPRISE])}\n" for name in notification["urls"])
        return
    asset = apprise.AppriseAsset(app_id="Ocean Code", app_desc="Ocean Code")
    with ThreadPoolExecutor(len(notification["urls"])) as pool:
        names = {
            pool.submit(deliver, apprise.Apprise.instantiate(url, asset), notification): name
            for name, url in notification["urls"].items()
        }
        for delivery in as_completed(names):
            print(json.dumps([names[delivery], delivery.result()]), file=report)


if __name__ == "__main__":
    main()
