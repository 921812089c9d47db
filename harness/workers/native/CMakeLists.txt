set(worker kernelgate-native-worker)
set(folder ${PROJECT_BINARY_DIR}/${KERNELGATE_LIBDIR})

# A library that the worker had loaded, or an RPATH of its own, would answer for the kernel's. So it
# has its own copies of two rooms, which need no libfmt, and links the C++ library statically.
kernelgate_room(native_model FOLDERS ../../model USES fmt::fmt-header-only)
kernelgate_room(native_process FOLDERS ../../process USES fmt::fmt-header-only Threads::Threads)
set_target_properties(native_model native_process PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(${worker} ${sources})
target_link_libraries(${worker} PRIVATE native_model native_process
                      nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
target_link_options(${worker} PRIVATE -static-libstdc++ LINKER:--enable-new-dtags)
if(NOT CMAKE_BUILD_TYPE)
  target_compile_options(${worker} PRIVATE -O1)
endif()
set_target_properties(${worker} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${folder})
target_compile_definitions(${worker} PRIVATE KERNELGATE_BUILT_WITH_PYTHON="${Python3_EXECUTABLE}")

add_library(kernelgate-add-sanitizers MODULE hook/add_sanitizers.cpp)
target_compile_features(kernelgate-add-sanitizers PRIVATE cxx_std_20)
# Every program of a build loads it, so it needs nothing but libc.
target_compile_options(kernelgate-add-sanitizers PRIVATE -O1 -fno-exceptions)
target_link_options(kernelgate-add-sanitizers PRIVATE -static-libstdc++ -static-libgcc)
set_target_properties(kernelgate-add-sanitizers PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${folder})
install(TARGETS kernelgate-add-sanitizers LIBRARY DESTINATION ${KERNELGATE_LIBDIR})

foreach(header kernel.h aten.hpp aten_bridge.hpp bridge_table.hpp)
  configure_file(include/kernelgate/${header} ${folder}/include/kernelgate/${header} COPYONLY)
endforeach()
install(TARGETS ${worker} RUNTIME DESTINATION ${KERNELGATE_LIBDIR})
install(DIRECTORY include DESTINATION ${KERNELGATE_LIBDIR})
