# For Godot 3 and 4. Mounts $PACKS in order, loads $RESOURCES, and prints a line for each.
extends SceneTree


func _init():
	for pack in OS.get_environment("PACKS").split("\n", false):
		if not ProjectSettings.load_resource_pack(pack):
			printerr("ERROR: cannot mount ", pack)
	for path in OS.get_environment("RESOURCES").split("\n", false):
		var resource = load("res://" + path)
		if resource is PackedScene:
			var node = resource.call("instantiate" if resource.has_method("instantiate") else "instance")
			print("loaded ", path, " with ", pixels(node, {}), " pixels")
			if node.has_method("report"):
				print("report ", node.report())
			node.free()
		elif resource != null:
			print("loaded ", path)
	quit()


# Of all the textures that can be reached from a value.
func pixels(value, seen):
	if typeof(value) != TYPE_OBJECT or value == null or value is Script or seen.has(value):
		return 0
	seen[value] = true
	if value is Texture and value.has_method("get_width"):
		return value.get_width() * value.get_height()
	var sum = 0
	for property in value.get_property_list():
		if property.type == TYPE_OBJECT and property.usage & PROPERTY_USAGE_STORAGE:
			sum += pixels(value.get(property.name), seen)
	if value is Node:
		for child in value.get_children():
			sum += pixels(child, seen)
	return sum
