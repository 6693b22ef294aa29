# What `cmake --install` and CPack put where. docs/install.md has the table.
set(data ${CMAKE_INSTALL_DATADIR})

install(TARGETS agtsbx)
# Copies to read. In /etc/agtsbx/profiles they would replace the built-in ones, and outlive an upgrade.
install(DIRECTORY ../profiles ../apparmor DESTINATION ${data}/agtsbx)
install(FILES ../deploy/isolate-jobs.yaml DESTINATION ${data}/agtsbx)
install(PROGRAMS ../scripts/install-apparmor-profile DESTINATION ${data}/agtsbx/scripts)
install(FILES ../README.md ../SECURITY.md ../LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY ../docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY ../examples DESTINATION ${CMAKE_INSTALL_DOCDIR} USE_SOURCE_PERMISSIONS)
foreach(manager system user)
  install(FILES systemd/agtsbx-gc.service systemd/agtsbx-gc.timer DESTINATION lib/systemd/${manager})
endforeach()

function(add_completion shell folder name)
  add_custom_command(OUTPUT ${name} COMMAND agtsbx completion ${shell} > ${name} DEPENDS agtsbx)
  add_custom_target(${shell}-completion ALL DEPENDS ${name})
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name} DESTINATION ${data}/${folder})
endfunction()
add_completion(bash bash-completion/completions agtsbx.bash)
add_completion(zsh zsh/site-functions _agtsbx)
add_completion(fish fish/vendor_completions.d agtsbx.fish)

install(SCRIPT log-folder.cmake)

# Debian's format needs an address, and this one can belong to nobody.
set(AGTSBX_MAINTAINER "The agtsbx project <nobody@example.invalid>" CACHE STRING "Who answers for the .deb")
set(CPACK_GENERATOR DEB TGZ)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_FILE_NAME agtsbx-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT ${AGTSBX_MAINTAINER})
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "sandbox launcher for commands that are not fully trusted")
set(CPACK_PACKAGE_DESCRIPTION "\
agtsbx runs a command, such as an AI agent's code or a CI job, behind
namespaces, seccomp and Landlock, with limits on files, network, programs
and resources. It says what it denied, and keeps an audit trail.

It is one static binary, with no daemon, and needs neither root nor setuid.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "ca-certificates, curl, git")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "apparmor, bash-completion")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA postinst prerm postrm)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/debian/)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_SOURCE_DIR}/notices.cmake ${CMAKE_CURRENT_SOURCE_DIR}/debian/layout.cmake)
set(CPACK_AGTSBX_LINK_MAP ${PROJECT_BINARY_DIR}/agtsbx.map)
set(CPACK_AGTSBX_HEADER_LIBRARIES ${FMT_INCLUDE}/fmt/core.h ${JSON_INCLUDE}/nlohmann/json.hpp
                                  ${BOOST_INCLUDE}/boost/version.hpp ${CLI11_INCLUDE}/CLI/CLI.hpp)
include(CPack)
