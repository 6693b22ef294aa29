# Run by CPack. Turns the installed tree into what Debian's policy asks for.
if(NOT CPACK_GENERATOR STREQUAL "DEB")
  return()
endif()
set(root "${CPACK_TEMPORARY_DIRECTORY}")
set(share "${root}/usr/share")

function(run)
  execute_process(COMMAND ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

string(TIMESTAMP date "%a, %d %b %Y %H:%M:%S +0000" UTC)
configure_file("${CMAKE_CURRENT_LIST_DIR}/changelog.in" "${share}/doc/agtsbx/changelog" @ONLY)
file(GLOB pages "${share}/man/*/*")
run(gzip -9n ${pages} "${share}/doc/agtsbx/changelog")

file(RENAME "${share}/zsh/site-functions" "${share}/zsh/vendor-completions")
# Debian has the licence's text already, and postinst does the script's work.
file(REMOVE_RECURSE "${share}/doc/agtsbx/LICENSE" "${share}/agtsbx/scripts")
run(install -D -m 644 "${CMAKE_CURRENT_LIST_DIR}/lintian-overrides" "${share}/lintian/overrides/agtsbx")
run(install -d "${root}/var/log/sandbox")
run(chmod -R u=rwX,go=rX "${root}")
run(chmod 700 "${root}/var/log/sandbox")
