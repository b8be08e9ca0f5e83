using System.Collections.Generic;

namespace UnityEngine;

public static class Input
{
    public static readonly HashSet<KeyCode> Held = new();

    public static bool GetKey(KeyCode key) => Held.Contains(key);
}
