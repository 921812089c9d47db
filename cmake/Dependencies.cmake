find_path(BOOST_INCLUDE boost/math/distributions.hpp REQUIRED)
add_library(boost_math INTERFACE IMPORTED)
target_include_directories(boost_math INTERFACE ${BOOST_INCLUDE})
find_package(CLI11 REQUIRED)
find_package(CURL REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)
find_package(yaml-cpp REQUIRED)
if(NOT TARGET yaml-cpp::yaml-cpp)
  add_library(yaml-cpp::yaml-cpp ALIAS yaml-cpp)
endif()

# libtorch is taken from the interpreter's torch. Torch's own CMake package is passed over: in a
# CUDA wheel it demands a matching toolkit, and the judge needs only the CPU library.
find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)
execute_process(
  COMMAND ${Python3_EXECUTABLE} -c
          "import importlib.util as u; print(u.find_spec('torch').submodule_search_locations[0])"
  OUTPUT_VARIABLE TORCH_PACKAGE OUTPUT_STRIP_TRAILING_WHITESPACE
  RESULT_VARIABLE torch_missing ERROR_QUIET)
if(torch_missing)
  message(FATAL_ERROR "${Python3_EXECUTABLE} has no torch. Run `make build`, or pass "
                      "-DPython3_EXECUTABLE= an interpreter with torch 2.7 or later.")
endif()
find_path(TORCH_INCLUDE ATen/ATen.h HINTS ${TORCH_PACKAGE}/include REQUIRED)
find_library(TORCH_CPU_LIBRARY torch_cpu HINTS ${TORCH_PACKAGE}/lib REQUIRED)
find_library(TORCH_C10_LIBRARY c10 HINTS ${TORCH_PACKAGE}/lib REQUIRED)
add_library(libtorch INTERFACE IMPORTED)
target_include_directories(libtorch INTERFACE ${TORCH_INCLUDE})
target_link_libraries(libtorch INTERFACE ${TORCH_CPU_LIBRARY} ${TORCH_C10_LIBRARY})
if(EXISTS ${TORCH_PACKAGE}/include/fmt/format.h)
  # A wheel's own fmt headers hide the system's, whose library is of another version.
  target_compile_definitions(libtorch INTERFACE FMT_HEADER_ONLY)
endif()

# An installed program looks for libtorch behind the link that link-torch makes in `library_folder`;
# then, in a wheel, in the torch package beside its own, and otherwise where it was at build time.
function(kernelgate_finds_libtorch target library_folder)
  # Named outright, since CMake's link path leaves out folders inside the project, such as .env.
  get_filename_component(torch_folder ${TORCH_CPU_LIBRARY} DIRECTORY)
  if(SKBUILD)
    set(torch_folder ${library_folder}/../../../torch/lib)
    set_property(TARGET ${target} PROPERTY INSTALL_RPATH_USE_LINK_PATH OFF)
  endif()
  set_property(TARGET ${target} PROPERTY INSTALL_RPATH ${library_folder}/libtorch ${torch_folder})
endfunction()
