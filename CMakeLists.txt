cmake_minimum_required(VERSION 3.25)
project(kernelgate VERSION 0.2.0 LANGUAGES CXX
        DESCRIPTION "A CI gate for PyTorch, C++ and CUDA kernels")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
# Otherwise CMake pads the run path with empty entries, which the loader reads as the current
# folder: the checkout that is being gated.
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
# Each target is compiled as one unit, since headers take most of a small file's time.
option(CMAKE_UNITY_BUILD "Compile each room as one unit" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
option(KERNELGATE_TESTS "Build the unit tests and benchmarks" ON)
option(KERNELGATE_STATIC "Link the C++ libraries statically, for a release" OFF)

# The build folder has the layout of an installation, so one relative path finds the workers in both.
set(KERNELGATE_LIBDIR lib/kernelgate)

include(cmake/Rooms.cmake)
include(cmake/Embed.cmake)
include(cmake/Dependencies.cmake)

add_subdirectory(stats)
add_subdirectory(harness)
add_subdirectory(gate)
include(cmake/Package.cmake)
if(KERNELGATE_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(tests/oracle)
  add_subdirectory(bench)
endif()
