# find_package(streamsan) gives:
#
#   streamsan::streamsan   the header streamsan.h; it links nothing
#   streamsan::command     the streamsan command
#   streamsan_check_tests([<test>...] [MATCHING <regex>] [OPTIONS <option>...])
#       Runs these tests of the current directory under the checker, in any ctest run.
#       MATCHING also finds those that are discovered later. If it matches none, ctest fails.
if(CMAKE_VERSION VERSION_LESS 3.20)
  set(streamsan_FOUND FALSE)
  set(streamsan_NOT_FOUND_MESSAGE "streamsan needs CMake 3.20 or later")
  return()
endif()
cmake_policy(PUSH)
cmake_policy(VERSION 3.20...4.0)

get_filename_component(_streamsan_prefix "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
get_filename_component(_streamsan_prefix "${_streamsan_prefix}/../../.." ABSOLUTE)
set_property(GLOBAL PROPERTY _streamsan_command "${_streamsan_prefix}/bin/streamsan")
if(NOT TARGET streamsan::streamsan)
  add_library(streamsan::streamsan INTERFACE IMPORTED)
  set_target_properties(streamsan::streamsan PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${_streamsan_prefix}/include")
  add_executable(streamsan::command IMPORTED)
  set_target_properties(streamsan::command PROPERTIES
    IMPORTED_LOCATION "${_streamsan_prefix}/bin/streamsan")
endif()
unset(_streamsan_prefix)

# Runs at the end of a directory. ctest has the last word on a pattern that matches no test so far.
function(_streamsan_doubt_pattern pattern)
  get_property(tests DIRECTORY PROPERTY TESTS)
  list(FILTER tests INCLUDE REGEX "${pattern}")
  if("${tests}" STREQUAL "")
    string(MD5 key "${pattern}")
    set(script "${CMAKE_CURRENT_BINARY_DIR}/streamsan-require-match-${key}.cmake")
    file(WRITE "${script}" "streamsan_require_match([==[${pattern}]==])\n")
    set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES "${script}")
  endif()
endfunction()

function(streamsan_check_tests)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" MATCHING OPTIONS)
  if(NOT DEFINED arg_UNPARSED_ARGUMENTS AND NOT DEFINED arg_MATCHING)
    message(FATAL_ERROR "streamsan_check_tests: name at least one test, or give MATCHING")
  endif()
  get_property(command GLOBAL PROPERTY _streamsan_command)
  execute_process(COMMAND "${command}" ctest-test - ${arg_OPTIONS} --version
    OUTPUT_QUIET ERROR_VARIABLE complaint RESULT_VARIABLE status)
  if(NOT status EQUAL 0)
    message(FATAL_ERROR "streamsan_check_tests: cannot use these OPTIONS (${status}): ${complaint}")
  endif()

  # A test's command cannot be changed once it is added, so ctest changes it as it reads the tests.
  set(script "${CMAKE_CURRENT_BINARY_DIR}/streamsan-checked-tests.cmake")
  get_property(includes DIRECTORY PROPERTY TEST_INCLUDE_FILES)
  if(NOT script IN_LIST includes)
    # First, since the other files may add tests.
    set_property(DIRECTORY PROPERTY TEST_INCLUDE_FILES "${script}" ${includes})
    file(WRITE "${script}"
      "include([==[${CMAKE_CURRENT_FUNCTION_LIST_DIR}/streamsan-wrap-tests.cmake]==])\n")
  endif()

  set(options "")
  foreach(option IN LISTS arg_OPTIONS)
    string(APPEND options " [==[${option}]==]")
  endforeach()
  if(DEFINED arg_MATCHING)
    file(APPEND "${script}"
      "streamsan_wrap_matching([==[${command}]==] [==[${arg_MATCHING}]==]${options})\n")
    cmake_language(EVAL CODE
      "cmake_language(DEFER CALL _streamsan_doubt_pattern [==[${arg_MATCHING}]==])")
  endif()
  foreach(test IN LISTS arg_UNPARSED_ARGUMENTS)
    if(NOT TEST "${test}")
      message(FATAL_ERROR "streamsan_check_tests: this directory has no test '${test}'. "
        "Call it after add_test, in the same CMakeLists.txt, or use MATCHING.")
    endif()
    file(APPEND "${script}" "streamsan_wrap_test([==[${command}]==] [==[${test}]==]${options})\n")
  endforeach()
endfunction()

cmake_policy(POP)
