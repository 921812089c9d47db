find_path(BOOST_INCLUDE boost/math/distributions.hpp REQUIRED)
add_library(boost_math INTERFACE IMPORTED)
target_include_directories(boost_math INTERFACE ${BOOST_INCLUDE})
find_package(CLI11 REQUIRED)
find_package(CURL REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)
find_package(yaml-cpp REQUIRED)
if(NOT TARGET yaml-cpp::yaml-cpp)
  add_library(yaml-cpp::yaml-cpp ALIAS yaml-cpp)
endif()

# The last resort for running kernels, and where the tests find torch. The program needs neither.
find_package(Python3 3.9 COMPONENTS Interpreter)

# CMake leaves folders inside the project, such as .env, out of the run path.
get_target_property(fmt_library fmt::fmt LOCATION)
cmake_path(IS_PREFIX PROJECT_SOURCE_DIR "${fmt_library}" libraries_are_inside)
if(libraries_are_inside)
  cmake_path(GET fmt_library PARENT_PATH CMAKE_INSTALL_RPATH)
endif()
