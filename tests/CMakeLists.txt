find_package(doctest REQUIRED)
find_path(RAPIDCHECK_INCLUDE rapidcheck.h REQUIRED)
find_library(RAPIDCHECK_LIBRARY rapidcheck REQUIRED)

add_library(test_main STATIC main.cpp)
target_include_directories(test_main SYSTEM PUBLIC ${RAPIDCHECK_INCLUDE})
target_link_libraries(test_main PUBLIC kernelgate_options doctest::doctest ${RAPIDCHECK_LIBRARY})

# One program for each folder of tests, linked against the rooms that it may see.
function(kernelgate_tests folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  if(sources)
    string(REPLACE "/" "_" name "test_${folder}")
    add_executable(${name} ${sources})
    target_link_libraries(${name} PRIVATE test_main ${ARGN})
    add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  endif()
endfunction()

kernelgate_tests(stats stats)
kernelgate_tests(harness harness)
kernelgate_tests(gate/config gate_config)
kernelgate_tests(gate/report gate_report)
kernelgate_tests(gate/render gate_render)
kernelgate_tests(gate/forge gate_forge)
kernelgate_tests(gate/history gate_history)
kernelgate_tests(gate/optimize gate_optimize)
kernelgate_tests(harness/device Threads::Threads)

# The device layer over a fake GPU, which tests/program/test_fake_gpu.py puts in the real one's place.
add_library(fake_gpu MODULE program/fake_gpu/device.cpp)
target_link_libraries(fake_gpu PRIVATE harness_device kernelgate_options)
