import json
import timeit

from primes import primes_below

for limit, count in ((100, 25), (1000, 168)):
    row = {"name": f"primes_below/{limit}", "unit": "s"}
    if len(primes_below(limit)) == count:
        row["value"] = timeit.repeat(lambda: primes_below(limit), number=1, repeat=9)
    else:
        row["error"] = f"there are {count} primes below {limit}"
    print(json.dumps(row))
