cmake_minimum_required(VERSION 3.25)
set(CMAKE_CUDA_ARCHITECTURES native)
project(scale LANGUAGES CXX CUDA)

find_package(nvbench REQUIRED)
add_executable(bench bench.cu)
target_link_libraries(bench PRIVATE nvbench::main)
