def primes_below(limit):
    is_prime = bytearray([1]) * limit
    for n in range(2, int(limit**0.5) + 1):
        is_prime[n * n :: n] = bytes(len(range(n * n, limit, n)))
    return [n for n in range(2, limit) if is_prime[n]]
