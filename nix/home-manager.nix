# Units, hooks, permissions and instructions all come from template.json, which is generated from vaultpipe's own code.
{ config, lib, pkgs, ... }:

let
  inherit (builtins) attrNames attrValues concatMap concatStringsSep filter fromJSON hashString isAttrs isList isString
    listToAttrs mapAttrs match readFile replaceStrings split stringLength substring toJSON;
  inherit (lib) mkIf mkOption types;

  cfg = config.services.vaultpipe;
  home = config.home.homeDirectory;
  template = fromJSON (readFile ./template.json);

  # The name that `schedule install` gives, so that `doctor` and `schedule show` find the units.
  name = concatStringsSep "-" ([ "vaultpipe" ]
    ++ filter (word: isString word && word != "") (split "[^a-z0-9]" (lib.toLower (substring 0 40 (baseNameOf cfg.vault))))
    ++ [ (substring 0 8 (hashString "sha256" cfg.vault)) ]);

  escape = rec {
    text = value: value;
    json = value: let quoted = toJSON value; in substring 1 (stringLength quoted - 2) quoted;
    shell = value:
      if match "[A-Za-z0-9_@%+=:,./-]+" value != null then value else "'${replaceStrings [ "'" ] [ "'\"'\"'" ] value}'";
    specifiers = replaceStrings [ "%" ] [ "%%" ];
    unit = value: replaceStrings [ "$" ] [ "$$" ] (specifiers (json value));
  };

  environment = {
    HOME = home;
    PATH = "${config.home.profileDirectory}/bin:/run/current-system/sw/bin:/usr/local/bin:/usr/bin:/bin";
  } // cfg.environment;
  assignments = attrValues (mapAttrs (variable: value: "${variable}=${value}") environment);

  # Placeholders inside a string, as @vault:shell@, and placeholders that stand for a whole value.
  words = { inherit name; inherit (cfg) vault executable; };
  placeholders = listToAttrs (concatMap
    (word: map (how: { name = "@${word}:${how}@"; value = escape.${how} words.${word}; }) (attrNames escape))
    (attrNames words));
  values = {
    "@environment@" = environment;
    "@environment:unit@" = concatStringsSep " " (map (pair: escape.specifiers (toJSON pair)) assignments);
    "@watched@" = watched;
    "@watched:unit@" = map (folder: "${escape.specifiers folder}/") watched;
    "@log@" = "${home}/Library/Logs/${name}.log";
  };
  watched = map (folder: if substring 0 1 folder == "/" then folder else "${cfg.vault}/${folder}") cfg.schedule.watch;

  fillText = replaceStrings (attrNames placeholders) (attrValues placeholders);
  fill = value:
    if isAttrs value then listToAttrs (map (key: { name = fillText key; value = fill value.${key}; }) (attrNames value))
    else if isList value then map fill value
    else if isString value then values.${value} or (fillText value)
    else value;

  connect = [ "env" "-i" ] ++ assignments
    ++ [ "VAULTPIPE_EXECUTABLE=${cfg.executable}" cfg.executable "--vault" cfg.vault "connect" "--yes" ] ++ cfg.agents;
in
{
  options.services.vaultpipe = {
    enable = lib.mkEnableOption "vaultpipe";
    executable = mkOption {
      type = types.strMatching "/[^[:cntrl:]]*/vaultpipe";
      example = "/home/me/.local/bin/vaultpipe";
      description = "The vaultpipe command.";
    };
    vault = mkOption {
      type = types.strMatching "/[^[:cntrl:]]*[^/[:cntrl:]]";
      default = "${home}/vault";
      defaultText = "~/vault";
      description = "The vault's real path. `vaultpipe init` makes it.";
    };
    environment = mkOption {
      type = types.attrsOf types.str;
      default = { };
      example = { OLLAMA_HOST = "box:11434"; };
      description = "Variables for the schedule and for `connect`. They land in the Nix store, so give no secret.";
    };
    agents = mkOption {
      type = types.listOf (types.enum (attrNames template.wiring));
      default = [ ];
      description = "The agents that each activation connects.";
    };
    schedule.enable = mkOption {
      type = types.bool;
      default = true;
      description = "Whether to run at each drop and every ten minutes.";
    };
    schedule.watch = mkOption {
      type = types.nonEmptyListOf types.str;
      default = [ template.dropFolder ];
      description = "The drop folder, then any other folders to watch: absolute, or relative to the vault.";
    };
    wiring = mkOption {
      type = types.attrsOf types.anything;
      readOnly = true;
      description = "What `connect --print` gives, by agent and file name, for the files that you declare yourself.";
    };
  };

  config = mkIf cfg.enable {
    services.vaultpipe.wiring =
      let carried = filter (variable: cfg.environment ? ${variable}) template.carriedToAgents; in
      if carried == [ ] then fill template.wiring
      else throw "services.vaultpipe.wiring cannot pass on ${toString carried}; use `vaultpipe connect --print`.";

    home.sessionVariables = { VAULTPIPE_VAULT = cfg.vault; VAULTPIPE_EXECUTABLE = cfg.executable; };

    systemd.user = mkIf (cfg.schedule.enable && pkgs.stdenv.hostPlatform.isLinux) (fill template.systemd);
    launchd.agents = mkIf (cfg.schedule.enable && pkgs.stdenv.hostPlatform.isDarwin)
      (mapAttrs (_: agent: { enable = true; config = agent; }) (fill template.launchd));

    # Not home.file: the agents write to these files themselves, and a link into the store is read-only.
    home.activation = mkIf (cfg.agents != [ ]) {
      vaultpipe = lib.hm.dag.entryAfter [ "linkGeneration" "installPackages" ] ''
        run ${concatStringsSep " " (map escape.shell connect)} </dev/null \
          || warnEcho "vaultpipe has not connected every agent. The reason is above."
      '';
    };
  };
}
