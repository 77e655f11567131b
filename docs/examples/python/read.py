"""Print a user's recommendations, or what is popular if they have none.

pip install redis; python read.py ada
"""

import json
import os
import sys

import redis

client = redis.Redis.from_url(os.environ.get("FRESHET_REDIS", "redis://127.0.0.1:6379"))


def recommend(user: str) -> list[str]:
    text = client.get(f"freshet:top:{user}") or client.get("freshet:popular")
    return [item["id"] for item in json.loads(text)["items"]] if text else []


if __name__ == "__main__":
    print(*recommend(sys.argv[1]), sep="\n")
