# Holds the judge's own conversions against ATen's. Nothing else in the project links libtorch.
# Torch's own CMake package is passed over: in a CUDA wheel it demands a matching toolkit.
execute_process(
  COMMAND ${Python3_EXECUTABLE} -c
          "import importlib.util as u; print(u.find_spec('torch').submodule_search_locations[0])"
  OUTPUT_VARIABLE TORCH_PACKAGE OUTPUT_STRIP_TRAILING_WHITESPACE
  RESULT_VARIABLE torch_missing ERROR_QUIET)
if(torch_missing)
  message(FATAL_ERROR "The tests need torch, and ${Python3_EXECUTABLE} has none. Run `make build`, "
                      "or pass -DPython3_EXECUTABLE= an interpreter with torch 2.7 or later, "
                      "or pass -DKERNELGATE_TESTS=OFF.")
endif()
find_path(TORCH_INCLUDE ATen/ATen.h HINTS ${TORCH_PACKAGE}/include REQUIRED)
find_library(TORCH_CPU_LIBRARY torch_cpu HINTS ${TORCH_PACKAGE}/lib REQUIRED)
find_library(TORCH_C10_LIBRARY c10 HINTS ${TORCH_PACKAGE}/lib REQUIRED)
get_filename_component(torch_folder ${TORCH_CPU_LIBRARY} DIRECTORY)

find_package(doctest REQUIRED)
add_executable(test_oracle conversions_test.cpp)
target_include_directories(test_oracle SYSTEM PRIVATE ${TORCH_INCLUDE})
target_link_libraries(test_oracle PRIVATE test_main harness_tensors ${TORCH_CPU_LIBRARY}
                      ${TORCH_C10_LIBRARY})
if(EXISTS ${TORCH_PACKAGE}/include/fmt/format.h)
  # A wheel's own fmt headers hide the system's, whose library is of another version.
  target_compile_definitions(test_oracle PRIVATE FMT_HEADER_ONLY)
endif()
set_property(TARGET test_oracle APPEND PROPERTY INSTALL_RPATH ${torch_folder})
add_test(NAME test_oracle COMMAND test_oracle)
