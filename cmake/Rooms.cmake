find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # With a base folder, every checkout of the project shares one cache.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${CCACHE})
endif()

add_library(kernelgate_options INTERFACE)
target_include_directories(kernelgate_options INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_options(kernelgate_options INTERFACE -Wall -Wextra -Wno-missing-field-initializers)

# A static library of every source in FOLDERS. Without a build type it is compiled with -O1, or with
# the OPTIMIZE level that a room of arithmetic names.
function(kernelgate_room name)
  cmake_parse_arguments(PARSE_ARGV 1 ROOM "" "OPTIMIZE" "FOLDERS;USES;USES_PRIVATELY")
  list(TRANSFORM ROOM_FOLDERS APPEND "/*.cpp" OUTPUT_VARIABLE patterns)
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  if(NOT sources)
    add_library(${name} INTERFACE)
    target_link_libraries(${name} INTERFACE kernelgate_options ${ROOM_USES})
    return()
  endif()
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC kernelgate_options ${ROOM_USES} PRIVATE ${ROOM_USES_PRIVATELY})
  if(NOT CMAKE_BUILD_TYPE)
    target_compile_options(${name} PRIVATE -O$<IF:$<BOOL:${ROOM_OPTIMIZE}>,${ROOM_OPTIMIZE},1>)
  endif()
endfunction()
