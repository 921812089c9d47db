# Not part of the default build: bench/run asks for it.
add_executable(bench_replay EXCLUDE_FROM_ALL replay/main.cpp replay/recording.cpp replay/rules.cpp)
target_link_libraries(bench_replay PRIVATE gate_run boost_math)
target_compile_options(bench_replay PRIVATE -O1)
add_executable(bench_suite_replay EXCLUDE_FROM_ALL suite/replay.cpp replay/recording.cpp)
target_link_libraries(bench_suite_replay PRIVATE gate_run)
target_compile_options(bench_suite_replay PRIVATE -O1)
