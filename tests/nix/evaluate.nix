# Evaluates the module with the least of nixpkgs and home-manager that it needs. Types are checked, and nothing merged.
{ settings, home, isDarwin }:

with builtins;
let
  letters = text: filter (letter: isString letter && letter != "") (split "" text);
  lib = {
    mkOption = option: option // { isOption = true; };
    mkEnableOption = _: lib.mkOption { type = isBool; default = false; };
    mkIf = condition: value: if condition then value else { };
    toLower = replaceStrings (letters "ABCDEFGHIJKLMNOPQRSTUVWXYZ") (letters "abcdefghijklmnopqrstuvwxyz");
    hm.dag.entryAfter = after: data: { inherit after data; };
    types = rec {
      anything = _: true;
      bool = isBool;
      str = isString;
      strMatching = pattern: value: match pattern value != null;
      enum = allowed: value: elem value allowed;
      listOf = all;
      nonEmptyListOf = type: values: values != [ ] && all type values;
      attrsOf = type: values: all type (attrValues values);
    };
  };

  resolve = options: given: mapAttrs
    (name: option:
      let value = given.${name} or option.default; in
      if !option ? isOption then resolve option (given.${name} or { })
      else if option.type value then value
      else throw "${name} has the wrong type")
    options;

  module = import ../../nix/home-manager.nix {
    inherit lib;
    pkgs.stdenv.hostPlatform = { inherit isDarwin; isLinux = !isDarwin; };
    config.home = { homeDirectory = home; profileDirectory = "${home}/.nix-profile"; };
    config.services.vaultpipe = resolve module.options.services.vaultpipe (fromJSON settings);
  };
in
module.config
