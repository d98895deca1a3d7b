# Run at build time by Ebbtide.cmake. Copies the entries of a target's stand-ins from CMake's
# compile_commands.json to commands.json, which is touched only if they have changed.
cmake_minimum_required(VERSION 3.25)
include("${plan}")

# Parsing the whole database for each entry would take minutes in a large project.
file(READ "${database}" all)
set(entries "")
set(separator "")
foreach(stand_in IN LISTS stand_ins)
  string(FIND "${all}" "\"file\": \"${stand_in}\"" middle)
  if(middle EQUAL -1)
    message(FATAL_ERROR "${database} has no command for ${stand_in}.")
  endif()
  string(SUBSTRING "${all}" 0 ${middle} before)
  string(FIND "${before}" "\n{" start REVERSE)
  string(SUBSTRING "${all}" ${start} -1 rest)
  string(FIND "${rest}" "\n}" length)
  string(SUBSTRING "${rest}" 0 ${length} entry)
  string(APPEND entries "${separator}${entry}\n}")
  set(separator ",")
endforeach()
file(CONFIGURE OUTPUT "${work}/commands.json" CONTENT "[@entries@\n]\n" @ONLY)
