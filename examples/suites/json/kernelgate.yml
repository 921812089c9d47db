suites:
  primes:
    command: python3 measure.py
    format: json
