@tool
extends EditorPlugin

const Settings := preload("settings.gd")

var _export: EditorExportPlugin = preload("export.gd").new()


func _enable_plugin() -> void:
	var others := Settings.autoloads()
	add_autoload_singleton(Settings.AUTOLOAD, "res://addons/bundlefarm/bundlefarm.gd")
	# It goes first, so that the other autoloads come from the packs that it mounts.
	var names := ["autoload/" + Settings.AUTOLOAD] + others
	var places := names.map(ProjectSettings.get_order)
	places.sort()
	for index in names.size():
		ProjectSettings.set_order(names[index], places[index])
	ProjectSettings.save()


func _disable_plugin() -> void:
	remove_autoload_singleton(Settings.AUTOLOAD)


func _enter_tree() -> void:
	var defaults := Settings.defaults()
	for key: String in defaults:
		var setting := "bundlefarm/" + key
		if not ProjectSettings.has_setting(setting):
			ProjectSettings.set_setting(setting, defaults[key])
		ProjectSettings.set_initial_value(setting, defaults[key])
		ProjectSettings.set_as_basic(setting, true)
	add_export_plugin(_export)


func _exit_tree() -> void:
	remove_export_plugin(_export)
