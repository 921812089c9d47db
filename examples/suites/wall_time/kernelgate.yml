suites:
  fibonacci:
    build: cc -O1 fibonacci.c -o fibonacci
    command: ./fibonacci 35
    format: wall_time
    test: test "$(./fibonacci 20)" = 6765
