# Only workers load this library, so the program itself starts where there is no driver.
add_library(harness_device OBJECT exports.cpp)
target_link_libraries(harness_device PUBLIC Threads::Threads PRIVATE kernelgate_options)
target_compile_options(harness_device PRIVATE -O1)
set_target_properties(harness_device PROPERTIES CXX_VISIBILITY_PRESET hidden)

option(KERNELGATE_CUDA "Build the CUDA layer if there is a CUDA Toolkit" ON)
if(KERNELGATE_CUDA)
  include(CheckLanguage)
  check_language(CUDA)
endif()
if(NOT KERNELGATE_CUDA OR NOT CMAKE_CUDA_COMPILER)
  message(STATUS "Building without the CUDA layer: `device: cuda` will exit 3")
  return()
endif()

enable_language(CUDA)
add_library(kernelgate-cuda MODULE cuda_device.cu)
target_include_directories(kernelgate-cuda PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(kernelgate-cuda PRIVATE harness_device)
# The runtime is linked in and kept private, so that it cannot be mistaken for torch's own. nvcc's
# default target comes with PTX, which the driver compiles for any later GPU.
target_link_options(kernelgate-cuda PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(kernelgate-cuda PROPERTIES CUDA_STANDARD 17 CUDA_RUNTIME_LIBRARY Static
                      CUDA_ARCHITECTURES OFF CUDA_VISIBILITY_PRESET hidden
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${KERNELGATE_LIBDIR})
install(TARGETS kernelgate-cuda LIBRARY DESTINATION ${KERNELGATE_LIBDIR})
