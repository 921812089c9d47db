suites:
  words:
    command: python3 -m pytest test_words.py
    format: pytest
