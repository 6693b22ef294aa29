# cmake -DOUTPUT=file.cpp -DFILES="a|b" -P embed.cmake
# Writes the definition of embedded_file(), which returns each file's bytes by its base name.
string(REPLACE "|" ";" files "${FILES}")
set(source "#include \"base/embedded.h\"\n\nstd::string_view agtsbx::embedded_file(std::string_view name) {\n")
foreach(path IN LISTS files)
  get_filename_component(name "${path}" NAME)
  file(SIZE "${path}" size)
  file(READ "${path}" hex HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${hex}")
  string(APPEND source "    if (name == \"${name}\") {\n        return {\"${bytes}\", ${size}};\n    }\n")
endforeach()
file(WRITE "${OUTPUT}" "${source}    return {};\n}\n")
