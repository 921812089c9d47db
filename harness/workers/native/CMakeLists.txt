set(worker kernelgate-native-worker)
set(folder ${PROJECT_BINARY_DIR}/${KERNELGATE_LIBDIR})

add_executable(${worker} main.cpp call.cpp library.cpp queue.cpp session.cpp system.cpp
               torch_finder.cpp)
target_link_libraries(${worker} PRIVATE harness_model harness_process
                      nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
if(NOT CMAKE_BUILD_TYPE)
  target_compile_options(${worker} PRIVATE -O1)
endif()
set_target_properties(${worker} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${folder})
target_compile_definitions(${worker} PRIVATE KERNELGATE_BUILT_WITH_PYTHON="${Python3_EXECUTABLE}")

foreach(header kernel.h aten.hpp aten_bridge.hpp bridge_table.hpp)
  configure_file(include/kernelgate/${header} ${folder}/include/kernelgate/${header} COPYONLY)
endforeach()
install(TARGETS ${worker} RUNTIME DESTINATION ${KERNELGATE_LIBDIR})
install(DIRECTORY include DESTINATION ${KERNELGATE_LIBDIR})
