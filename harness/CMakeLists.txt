kernelgate_room(harness_model FOLDERS model USES fmt::fmt)
kernelgate_room(harness_process FOLDERS process USES fmt::fmt Threads::Threads)
kernelgate_room(harness_tensors FOLDERS tensors OPTIMIZE 3 USES harness_model
                USES_PRIVATELY Threads::Threads)
target_compile_options(harness_tensors PRIVATE -fopenmp-simd)
kernelgate_room(harness_workers FOLDERS workers OPTIMIZE 1 USES harness_process harness_tensors
                USES_PRIVATELY nlohmann_json::nlohmann_json)
kernelgate_room(harness_verify FOLDERS verify verify/checks OPTIMIZE 1 USES harness_tensors)
kernelgate_room(harness_sampling FOLDERS sampling OPTIMIZE 1 USES harness_model
                USES_PRIVATELY boost_math)
kernelgate_room(harness FOLDERS targets/kernel OPTIMIZE 1
                USES harness_workers harness_verify harness_sampling USES_PRIVATELY boost_math)
kernelgate_room(harness_suite FOLDERS targets/suite USES harness_workers harness_sampling
                USES_PRIVATELY nlohmann_json::nlohmann_json)
target_link_libraries(harness PUBLIC harness_suite)
add_subdirectory(workers/native)
add_subdirectory(device)

file(GLOB python_worker CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/workers
     workers/python/*/*.py)
foreach(file IN LISTS python_worker)
  configure_file(workers/${file} ${PROJECT_BINARY_DIR}/${KERNELGATE_LIBDIR}/${file} COPYONLY)
endforeach()
install(DIRECTORY workers/python DESTINATION ${KERNELGATE_LIBDIR} FILES_MATCHING PATTERN "*.py")
