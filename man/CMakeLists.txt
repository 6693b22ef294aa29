find_program(SCDOC scdoc REQUIRED)
foreach(page agtsbx.1 agtsbx-profile.5 agtsbx-config.5 agtsbx-saga.5)
  add_custom_command(OUTPUT ${page} COMMAND ${SCDOC} < ${CMAKE_CURRENT_SOURCE_DIR}/${page}.scd > ${page}
                     DEPENDS ${page}.scd)
  list(APPEND pages ${page})
  string(REGEX MATCH "[0-9]$" section ${page})
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man${section})
endforeach()
add_custom_target(man-pages ALL DEPENDS ${pages})
