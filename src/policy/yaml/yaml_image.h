#pragma once

// A parsed YAML tree as bytes. The built-in profiles are parsed during the build and embedded in this
// form, because parsing them would take a tenth of a launch. Nothing from a user is ever unpacked.

#include "policy/yaml/yaml.h"

namespace agtsbx {

[[nodiscard]] std::string pack_yaml(const YamlNode& node);
[[nodiscard]] YamlPointer unpack_yaml(std::string_view image);

} // namespace agtsbx
