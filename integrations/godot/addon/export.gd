@tool
extends EditorExportPlugin
## Builds the project's bundles, and exports them in place of the files that they hold. The app then
## has the very bytes that a release has, and its first update is a delta from those.

const Settings := preload("settings.gd")
## The engine starts scripts that extend these before any autoload.
const EARLY_CLASSES: Array[String] = ["MainLoop", "SceneTree", "ResourceFormatLoader", "ResourceFormatSaver"]
const LIBRARIES := "res://addons/bundlefarm/bin"
const DESCRIPTION := """[configuration]
entry_symbol = "gdext_rust_init"
compatibility_minimum = "4.5"
[libraries]
"""

var _bundled := {}


func _get_name() -> String:
	# Plug-ins run in the order of their names, and this one must precede the script compiler.
	return "Bundlefarm"


func _export_begin(features: PackedStringArray, _is_debug: bool, _path: String, _flags: int) -> void:
	_bundled.clear()
	var problem := _check_settings(features)
	if not _ship_library(features):
		problem = "The add-on has no library for this platform; build one with build-addon.sh --target."
	var command: String = Settings.for_export("export_command", features)
	if problem.is_empty() and not command.is_empty():
		var platform: String = Settings.for_export("platform", features)
		if _is_selective() and platform.nocasecmp_to(get_export_preset().get_preset_name()) != 0:
			problem = "This preset exports a selection, so it gets no bundles unless bundlefarm/platform is its name."
		else:
			problem = _ship_bundles(command, platform)
	if not problem.is_empty():
		get_export_platform().add_message(EditorExportPlatform.EXPORT_MESSAGE_ERROR, "Bundlefarm", problem)


func _export_file(path: String, _type: String, _features: PackedStringArray) -> void:
	# The C# exporter needs to see its scripts.
	if _bundled.has(path) and path.get_extension() != "cs":
		skip()


func _check_settings(features: PackedStringArray) -> String:
	if Settings.autoloads().slice(0, 1) != ["autoload/" + Settings.AUTOLOAD]:
		return "Bundlefarm must be the first autoload, or those before it are never updated."
	for key: String in ["sites", "keys"]:
		if Settings.for_export(key, features).is_empty():
			return "The project setting bundlefarm/%s is empty, so this game cannot update." % key
	return ""


## A build that does not follow such a preset would put the whole game into a demo or a server.
func _is_selective() -> bool:
	var preset := get_export_preset()
	return preset.is_dedicated_server() or preset.get_export_filter() != EditorExportPreset.EXPORT_ALL_RESOURCES


## Only exported games get the extension. The editor has no use for it, and a headless one crashes
## on its way out when it has just found a new one.
func _ship_library(features: PackedStringArray) -> bool:
	var libraries := ""
	for file in DirAccess.get_files_at(LIBRARIES):
		var system := file.get_slice(".", 1)
		var processor := file.get_slice(".", 2)
		if system in features and processor in features:
			add_shared_object(LIBRARIES.path_join(file), [processor], "")
			libraries += '%s.%s = "%s"\n' % [system, processor, file]
	add_file(Settings.EXTENSION, (DESCRIPTION + libraries).to_utf8_buffer(), false)
	return not libraries.is_empty()


func _ship_bundles(command: String, platform: String) -> String:
	var folder := DirAccess.create_temp("bundlefarm")
	var out := folder.get_current_dir()
	var said := []
	var arguments := ["build", ProjectSettings.globalize_path("res://"), "--platform", platform, "--out", out]
	if OS.execute(command, arguments, said, true) != 0:
		return "`%s build` failed, so this game's first update will download everything: %s" % [command, "".join(said)]

	var listing := FileAccess.get_file_as_bytes(out.path_join("manifest.json"))
	add_file(Settings.SHIPPED.path_join("manifest.json"), listing, false)
	var bundles: Array = JSON.parse_string(listing.get_string_from_utf8()).bundles
	for bundle: Dictionary in bundles:
		for asset: String in bundle.assets:
			_bundled["res://" + asset] = true
	for file: String in _files_to_start_with(bundles):
		add_file(Settings.SHIPPED.path_join(file), FileAccess.get_file_as_bytes(out.path_join(file)), false)
	for path: String in _loaded_before_autoloads():
		_bundled.erase(path)
	return ""


## The install bundles and those of the main scene and the autoloads, with their dependencies.
func _files_to_start_with(bundles: Array) -> Array:
	var starts := (Settings.autoloads() + ["application/run/main_scene"]).map(
		func(setting: String) -> String:
			return _file_named_by(ProjectSettings.get_setting(setting).trim_prefix("*")).trim_prefix("res://")
	)
	var by_name := {}
	var pending := []
	for bundle: Dictionary in bundles:
		by_name[bundle.name] = bundle
		if bundle.delivery == "install" or starts.any(func(path: String) -> bool: return path in bundle.assets):
			pending.append(bundle.name)
	var files := {}
	while not pending.is_empty():
		var bundle: Dictionary = by_name[pending.pop_back()]
		if not files.has(bundle.file):
			files[bundle.file] = true
			pending.append_array(bundle.dependencies)
	return files.keys()


## Such as the theme, the translations and the bus layout, with all that they need.
func _loaded_before_autoloads() -> Array:
	var pending := []
	for setting in ProjectSettings.get_property_list():
		if setting.name != "application/run/main_scene" and not setting.name.begins_with("autoload/"):
			var value: Variant = ProjectSettings.get_setting(setting.name)
			pending.append_array(value if value is PackedStringArray else [value])
	for script in ProjectSettings.get_global_class_list():
		if script.base in EARLY_CLASSES:
			pending.append(script.path)

	var found := {}
	while not pending.is_empty():
		var path := _file_named_by(str(pending.pop_back()))
		if not path.is_empty() and not found.has(path):
			found[path] = true
			pending.append_array(ResourceLoader.get_dependencies(path))
	return found.keys()


## `text` is a path, a uid, or a dependency's `uid::type::path`. Empty for any other.
func _file_named_by(text: String) -> String:
	for part in text.split("::"):
		if part.begins_with("uid://") and ResourceUID.has_id(ResourceUID.text_to_id(part)):
			return ResourceUID.get_id_path(ResourceUID.text_to_id(part))
		if part.begins_with("res://") and FileAccess.file_exists(part):
			return part
	return ""
