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
    # Under Clang 22, doctest names a test by its line, and those clash in a unity build.
    target_compile_definitions(${name} PRIVATE DOCTEST_COUNTER=__COUNTER__)
    add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  endif()
endfunction()

kernelgate_tests(stats gate_run)
kernelgate_tests(harness harness)
kernelgate_tests(harness/sampling harness_sampling)
kernelgate_tests(harness/verify harness_verify)
kernelgate_tests(harness/suite harness_suite harness)
kernelgate_tests(gate/support gate_support)
kernelgate_tests(gate/run gate_run)
kernelgate_tests(gate/workflows gate_workflows)
kernelgate_tests(gate/config gate_config)
kernelgate_tests(gate/record gate_workflows)
kernelgate_tests(gate/report gate_report)
kernelgate_tests(gate/render gate_render)
kernelgate_tests(gate/forge gate_forge)
kernelgate_tests(gate/history gate_history)
kernelgate_tests(gate/optimize gate_optimize)
kernelgate_tests(harness/device harness_device fake_driver)

# The driver and CUPTI in one. Once it is loaded, the layer finds it under the driver's name.
add_library(fake_driver SHARED program/fake_gpu/driver.cpp)
target_link_libraries(fake_driver PRIVATE kernelgate_options)
set_target_properties(fake_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY fake_gpu)
set_target_properties(test_harness_device PROPERTIES INSTALL_RPATH $ORIGIN/fake_gpu)
