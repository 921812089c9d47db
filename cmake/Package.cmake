install(FILES ${PROJECT_SOURCE_DIR}/kernelgate.schema.json DESTINATION ${KERNELGATE_LIBDIR})

# What `init` writes after `uses:`. A release names its tag; a clone from GitHub knows its commit.
set(action "$ENV{KERNELGATE_ACTION}")
if(NOT action AND EXISTS ${PROJECT_SOURCE_DIR}/.git)
  execute_process(COMMAND sh -c "git config remote.origin.url && git rev-parse HEAD"
                  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE origin ERROR_QUIET)
  string(REGEX REPLACE "(\\.git)?/?\n" "@" origin "${origin}")
  if(origin MATCHES "[/@]github\\.com[:/]([-_.A-Za-z0-9]+/[-_.A-Za-z0-9]+@[0-9a-f]+)@$")
    set(action ${CMAKE_MATCH_1})
  endif()
endif()
file(WRITE ${PROJECT_BINARY_DIR}/${KERNELGATE_LIBDIR}/action-address "${action}\n")
install(FILES ${PROJECT_BINARY_DIR}/${KERNELGATE_LIBDIR}/action-address
        DESTINATION ${KERNELGATE_LIBDIR})
