# Read by ctest, not by cmake. It replaces the two commands that CTestTestfile.cmake files call, so
# that tests run through `streamsan ctest-test`. The launcher thus starts after ctest has applied a
# test's ENVIRONMENT, and adds to an LD_PRELOAD set there.
if(COMMAND streamsan_wrap_all_tests)
  return()
endif()
cmake_policy(PUSH)
cmake_policy(VERSION 3.20...4.0)

# For streamsan-ctest.
function(streamsan_wrap_all_tests command workspace)
  set(_streamsan_command "${command}" PARENT_SCOPE)
  set(_streamsan_workspace "${workspace}" PARENT_SCOPE)
  if(EXISTS "${workspace}/legacy-tree")
    set(_streamsan_two_trees TRUE PARENT_SCOPE)
  endif()
endfunction()

# For streamsan_check_tests. Options follow the name.
function(streamsan_wrap_test command name)
  string(MD5 key "${name}")
  set(_streamsan_command_${key} "${command}" PARENT_SCOPE)
  set(_streamsan_options_${key} "${ARGN}" PARENT_SCOPE)
endfunction()

# The same for a pattern. It holds for tests that files in the caller's directory add.
function(streamsan_wrap_matching command pattern)
  set(directory "${CMAKE_CURRENT_LIST_DIR}")
  string(MD5 key "${directory}:${pattern}")
  set(_streamsan_pattern_keys ${_streamsan_pattern_keys} ${key} PARENT_SCOPE)
  set(_streamsan_pattern_${key} "${pattern}" PARENT_SCOPE)
  set(_streamsan_directory_${key} "${directory}" PARENT_SCOPE)
  set(_streamsan_command_${key} "${command}" PARENT_SCOPE)
  set(_streamsan_options_${key} "${ARGN}" PARENT_SCOPE)
endfunction()

# Both commands pass their arguments on as "${ARGV0}" "${ARGV1}" ..., since a list would lose the
# empty ones and split those that hold a semicolon.
function(add_test name program)
  string(MD5 key "${name}")
  # The top file has no directory name. ctest reads it before any other directory's patterns.
  foreach(other IN LISTS _streamsan_pattern_keys)
    if(NOT _streamsan_command_${key} AND name MATCHES "${_streamsan_pattern_${other}}"
       AND (NOT CMAKE_CURRENT_LIST_DIR
            OR CMAKE_CURRENT_LIST_DIR STREQUAL _streamsan_directory_${other}))
      set(key ${other})
    endif()
  endforeach()
  set(wrapper "")
  if(_streamsan_command)
    set(wrapper [["${_streamsan_command}" ctest-test "${_streamsan_workspace}"]])
  elseif(_streamsan_command_${key})
    set(wrapper [["${_streamsan_command_${key}}" ctest-test -]])
  endif()
  # ctest itself explains a test that this configuration lacks.
  if(program STREQUAL "NOT_AVAILABLE")
    set(wrapper "")
  endif()

  set(words "")
  if(wrapper)
    set(words "${wrapper} \${_streamsan_options_${key}} \"--label=\${name}\" --")
  endif()
  math(EXPR last "${ARGC} - 1")
  foreach(index RANGE 1 ${last})
    string(APPEND words " \"\${ARGV${index}}\"")
  endforeach()
  cmake_language(EVAL CODE "_add_test(\"\${name}\" ${words})")

  # With PASS_REGULAR_EXPRESSION, ctest ignores the exit status.
  if(wrapper)
    _set_tests_properties("${name}" PROPERTIES
      FAIL_REGULAR_EXPRESSION "streamsan: the checker fails this test")
  endif()
endfunction()

function(set_tests_properties)
  set(words "")
  set(extra "")
  set(role name)
  math(EXPR last "${ARGC} - 1")
  foreach(index RANGE ${last})
    set(word "${ARGV${index}}")
    set(reference "\"\${ARGV${index}}\"")
    if(role STREQUAL "name")
      if(word STREQUAL "PROPERTIES")
        set(role key)
      endif()
    elseif(role STREQUAL "key")
      set(property "${word}")
      set(role value)
      # With two trees each side gets its own test's environment, so ctest must apply neither.
      if(_streamsan_two_trees AND word MATCHES "^ENVIRONMENT(_MODIFICATION)?$")
        set(reference "STREAMSAN_${word}")
      endif()
    else()
      set(role key)
      # The launcher must know what could hide a failure. ctest adds up the ENVIRONMENTs.
      string(TOUPPER "${word}" word)
      if(property STREQUAL "WILL_FAIL" AND word MATCHES "^(1|ON|YES|TRUE|Y)$")
        string(APPEND extra " ENVIRONMENT STREAMSAN_TEST_WILL_FAIL=1")
      elseif(property STREQUAL "SKIP_RETURN_CODE" AND word MATCHES "^[0-9]+$")
        string(APPEND extra " ENVIRONMENT STREAMSAN_TEST_SKIP_STATUS=${word}")
      elseif(property STREQUAL "SKIP_REGULAR_EXPRESSION" AND NOT word STREQUAL "")
        string(APPEND extra " ENVIRONMENT STREAMSAN_TEST_SKIPS_BY_OUTPUT=1")
      endif()
    endif()
    string(APPEND words " ${reference}")
  endforeach()
  cmake_language(EVAL CODE "_set_tests_properties(${words} ${extra})")
endfunction()

cmake_policy(POP)
