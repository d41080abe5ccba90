## The add-on's project settings, under `bundlefarm/`.

const AUTOLOAD := "Bundlefarm"
## Where releases are installed.
const FOLDER := "user://bundlefarm"
## Where an export puts the bundles that come with the app.
const SHIPPED := "res://.bundlefarm"
const EXTENSION := SHIPPED + "/client.gdextension"


static func defaults() -> Dictionary:
	return {
		"sites": PackedStringArray(),
		"keys": PackedStringArray(),
		"channel": "live",
		"platform": "default",
		"line": "",
		"authorities": "",
		"export_command": "bundlefarm",
	}


## As the running game has them, with its feature overrides.
static func current() -> Dictionary:
	var values := defaults()
	for key: String in values:
		if ProjectSettings.has_setting("bundlefarm/" + key):
			values[key] = ProjectSettings.get_setting_with_override("bundlefarm/" + key)
	return values


## As a game with these feature tags will have it.
static func for_export(key: String, features: PackedStringArray) -> Variant:
	for feature in features:
		if ProjectSettings.has_setting("bundlefarm/%s.%s" % [key, feature]):
			return ProjectSettings.get_setting("bundlefarm/%s.%s" % [key, feature])
	return ProjectSettings.get_setting("bundlefarm/" + key, defaults()[key])


## Setting names, in the order in which a game loads them.
static func autoloads() -> Array:
	var names := ProjectSettings.get_property_list().map(func(it: Dictionary) -> String: return it.name)
	return names.filter(func(name: String) -> bool: return name.begins_with("autoload/"))
