execute_process(
  COMMAND ${Python3_EXECUTABLE} -c
          "import importlib.metadata as m; print(*m.version('torch').split('.')[:2], sep='.')"
  OUTPUT_VARIABLE TORCH_SERIES OUTPUT_STRIP_TRAILING_WHITESPACE)
configure_file(packaging/link-torch.in link-torch @ONLY)
install(PROGRAMS ${PROJECT_BINARY_DIR}/link-torch DESTINATION ${KERNELGATE_LIBDIR})
install(FILES ${PROJECT_SOURCE_DIR}/kernelgate.schema.json DESTINATION ${KERNELGATE_LIBDIR})

set(CPACK_GENERATOR TGZ)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_FILE_NAME
    kernelgate-${PROJECT_VERSION}-torch${TORCH_SERIES}-linux-${CMAKE_SYSTEM_PROCESSOR})
include(CPack)
