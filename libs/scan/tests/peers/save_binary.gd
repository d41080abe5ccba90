# Saves a resource with built-in code in both binary forms. Runs in Godot 3 and 4.
extends SceneTree


func _init():
	var is_old = Engine.get_version_info().major == 3
	var script = GDScript.new()
	script.source_code = "extends Resource\nconst A = preload('res://preloaded.tres')\n"
	var shader = Shader.new()
	shader.code = "shader_type spatial;\n" + ("" if is_old else "#include \"res://fx.gdshaderinc\"\n")
	# A value of every type stands before the last string, which only a sound reader reaches.
	var types = ["Vector2()", "Rect2()", "Vector3()", "Plane()", "AABB()", "Basis()", "Transform2D()", "Color()"]
	var arrays = ["ByteArray([1, 2, 3])", "StringArray(['a'])", "ColorArray([Color()])"]
	arrays += ["Vector2Array([Vector2()])", "Vector3Array([Vector3()])"]
	if is_old:
		types += ["Quat()", "Transform()"]
		arrays += ["IntArray([1])", "RealArray([1])"]
	else:
		types += ["Quaternion()", "Transform3D()", "Vector2i()", "Rect2i()", "Vector3i()", "Vector4()"]
		types += ["Vector4i()", "Projection()", "Callable()", "Signal()"]
		arrays += ["Int32Array([1])", "Int64Array([1])", "Float32Array([1])", "Float64Array([1])"]
		arrays += ["Vector4Array([Vector4()])"]
	for array in arrays:
		types.append(("Pool" if is_old else "Packed") + array)
	var values = [null, true, 1, 1 << 40, 0.5, 0.1, NodePath("/a/b:c"), {"a": [script, shader]}]
	for type in types:
		var expression = Expression.new()
		expression.parse(type)
		values.append(expression.execute())
	var resource = Resource.new()
	resource.set_meta("values", values + [load("res://listed.tres"), "res://mentioned.tres"])
	for form in [["res://plain.res", 0], ["res://compressed.res", ResourceSaver.FLAG_COMPRESS]]:
		var arguments = [form[0], resource] if is_old else [resource, form[0]]
		ResourceSaver.callv("save", arguments + [form[1]])
	print("done")
	quit()
