# Writes a header that holds each text file in `folder`, and each one named last, as a string:
# page.css becomes page_css.
# It is made at configure time, so that clang-tidy finds it before anything is built.
function(kernelgate_embed folder header namespace)
  file(GLOB files CONFIGURE_DEPENDS ${folder}/* ${ARGN})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  set(constants "")
  foreach(file IN LISTS files)
    get_filename_component(name ${file} NAME)
    string(MAKE_C_IDENTIFIER ${name} name)
    file(READ ${file} text)
    string(APPEND constants "inline constexpr const char* ${name} = R\"embedded(${text})embedded\";\n")
  endforeach()
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/${header} @ONLY
       CONTENT "#pragma once\n// NOLINTBEGIN\nnamespace @namespace@ {\n@constants@}\n// NOLINTEND\n")
endfunction()
