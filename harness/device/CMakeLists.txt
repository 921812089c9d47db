# Only workers load this library, and it finds the driver as it runs: every build has it.
add_library(harness_device OBJECT cuda_device.cpp cupti.cpp)
target_link_libraries(harness_device PRIVATE kernelgate_options PUBLIC ${CMAKE_DL_LIBS})

add_library(kernelgate-cuda MODULE exports.cpp)
target_link_libraries(kernelgate-cuda PRIVATE harness_device kernelgate_options)
# The worker's own C++ library may be older than this build's.
target_link_options(kernelgate-cuda PRIVATE -static-libstdc++ -static-libgcc
                    LINKER:--exclude-libs,ALL)
set_target_properties(harness_device kernelgate-cuda PROPERTIES CXX_VISIBILITY_PRESET hidden
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${KERNELGATE_LIBDIR})
install(TARGETS kernelgate-cuda LIBRARY DESTINATION ${KERNELGATE_LIBDIR})
